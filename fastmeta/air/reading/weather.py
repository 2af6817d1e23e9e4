"""Reading weather files, and joining them to air-quality data by date."""

import pandas as pd

from fastmeta.air.reading.columns import get_column_key
from fastmeta.air.reading.layouts import read_records
from fastmeta.air.reading.names import WEATHER
from fastmeta.air.reading.site_frame import build_site_frame, order_columns
from fastmeta.io.account import Account
from fastmeta.io.files import Paths
from fastmeta.io.grid import ReadOptions
from fastmeta.io.period import Period
from fastmeta.io.sites import select_site
from fastmeta.io.text import format_count, format_list, format_option


class WeatherReader:
    """Parses weather files once, and builds each site's frame on demand."""

    def __init__(self, path: Paths, options: ReadOptions) -> None:
        options.columns_parameter = "weather_columns"
        options.get_key, options.preferred_keys = get_column_key, WEATHER
        self._records = records = read_records(path, options, site=None, values=None, hour_ending=None)
        others = [key for key in records.values if key not in (*WEATHER, "wind_dir")]
        if records.values.keys().isdisjoint(WEATHER):
            names = format_list([*others, *records.unused], 40)
            raise ValueError(
                f"{records.source}: no weather was recognised among {names}. "
                f"Name it with {format_option('weather_columns', 'OLD=temp,OTHER=wind_speed')}."
            )
        for key in others:
            records.drop_column(key)
        records.conversions = [text for text in records.conversions if text.partition(" ")[0] not in others]
        self.site_names = records.sites.names
        self._frames: dict[int, tuple[pd.DataFrame, Account]] = {}

    def get_frame(self, site: str | None) -> tuple[pd.DataFrame, Account]:
        """Return the weather of ``site``, or of the files' only site whatever its name."""
        index = 0 if len(self.site_names) == 1 else select_site(self.site_names, site, self._records.source)
        if index not in self._frames:
            frame, account = build_site_frame(
                self._records, index, Period(), None, keep_hours=False, verify=False
            )
            self._frames[index] = frame.drop(columns="wind_dir", errors="ignore"), account
        return self._frames[index]

    def join_to(self, frame: pd.DataFrame, account: Account, site: str | None) -> pd.DataFrame:
        """Return ``frame`` with the weather of ``site`` joined by date, and record that in ``account``."""
        weather, weather_account = self.get_frame(site)
        shared_days, source = frame.index.intersection(weather.index), format_list(weather_account.sources, 3)
        if shared_days.empty:
            # A weather forecast shares no day with the history, and is not an error.
            if not frame.index[-1] < weather.index[0] <= frame.index[-1] + pd.Timedelta(days=7):
                raise ValueError(
                    f"The weather in {source} ({weather_account.first} to {weather_account.last}) shares no "
                    f"day with the air-quality data ({account.first} to {account.last})."
                )
            account.notes.append(f"The weather in {source} is all for later days, so none was joined.")
            return frame
        weather = weather.reindex(frame.index)
        note = f"The weather in {source}{f' ({weather_account.site})' if weather_account.site else ''}"
        note += f" covers {format_count(len(shared_days), 'day')} of {len(frame):,}"
        if replaced := [name for name in weather if name in frame]:
            weather = weather.fillna(frame[replaced])
            note += f", and replaces {format_list(replaced)} on those days"
        joined = pd.concat([frame.drop(columns=replaced), weather], axis=1)
        account.sources = [*account.sources, *weather_account.sources]
        account.columns |= weather_account.columns
        account.missing |= {name: int(joined[name].isna().sum()) for name in weather_account.missing}
        account.conversions += weather_account.conversions
        account.notes += [f"{note}.", *weather_account.notes]
        return joined[order_columns(list(joined))]
