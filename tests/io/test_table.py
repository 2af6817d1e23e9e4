import numpy as np
import pandas as pd
import pytest

from fastmeta.io.account import account
from fastmeta.io.formats import delimited
from fastmeta.io.table import read_table


def test_read_table_preserves_names_values_and_text(write_csv):
    frame = read_table(
        write_csv(
            "id,CO,temp (°F),time,ok,grade\n1001A,900,0,12000,true,None\n1002B,0,-5,31000.5,FALSE,Average\n"
        )
    )
    expected = {
        "id": ["1001A", "1002B"],
        "CO": [900, 0],
        "temp (°F)": [0, -5],
        "time": [12000, 31000.5],
        "ok": [1, 0],
    }
    assert frame.to_dict("list") == expected | {"grade": ["None", "Average"]}
    assert isinstance(frame.index, pd.RangeIndex)


def test_a_file_with_no_header_keeps_its_first_row(write_csv):
    path = write_csv("1.5,2,red\n3,4,blue\n")
    assert read_table(path).to_dict("list") == {
        "column1": [1.5, 3],
        "column2": [2, 4],
        "column3": ["red", "blue"],
    }
    assert read_table(path, "x,y,-").to_dict("list") == {"x": [1.5, 3], "y": [2, 4]}


@pytest.mark.parametrize(
    "header", ["400,410,y", ",0,1", "0,1,2", "1st,2nd,3rd", "x1,x2,x3", "400nm,410nm,420nm"]
)
def test_names_may_be_numbers(write_csv, header):
    frame = read_table(write_csv(f"{header}\n1.5,2.5,9.5\n0.5,4.5,8.5\n3.5,1.5,7.5\n"))
    assert len(frame) == 3 and list(frame)[-1] == header.split(",")[-1]


def test_mixed_spaces_and_tabs_separate_columns(write_csv):
    frame = read_table(write_csv('18.0   8   130.0\t"car one"\n15.0   8   ?\t"12 car, two"\n' * 6))
    assert frame.shape == (12, 4) and frame["column3"].count() == 6


def test_lines_may_exceed_the_header_search_limit(write_csv, monkeypatch):
    monkeypatch.setattr(delimited, "_HEADER_SEARCH_BYTES", 64)
    frame = pd.DataFrame(np.full((20, 60), 0.5)).add_prefix("x").sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(read_table(write_csv(frame.to_csv())), frame.reset_index(drop=True))


def test_a_single_column_is_read(write_csv):
    assert read_table(write_csv("daily sales\n1\n2.5\n")).to_dict("list") == {"daily sales": [1, 2.5]}


def test_an_unlabelled_total_row_is_dropped(write_csv):
    frame = read_table(write_csv("x,y\n1,2\n2,3\n3,5\n4,7\n5,11\n15,28\n"))
    assert len(frame) == 5 and "row 7" in str(account(frame))


def test_a_category_called_average_is_not_a_total(write_csv):
    assert len(read_table(write_csv("x,rating\n1,Average\n2,Good\n3,Poor\n4,Average\n"))) == 4


def test_999999_is_a_value_among_large_values(write_csv):
    frame = read_table(write_csv("price,size\n450000,3\n999999,999999\n720000,4\n"))
    np.testing.assert_array_equal(frame, [[450000, 3], [999999, np.nan], [720000, 4]])


def test_dates_sort_the_rows_and_may_repeat_or_be_months(write_csv):
    frame = read_table(write_csv("when,y\n2024-03,3\n2024-01,1\n2024-01,2\n2023-12,0\n"), start="2024")
    assert frame["y"].tolist() == [1, 2, 3] and frame.index[0] == pd.Timestamp("2024-01-01")


def test_rows_with_no_date_are_not_lost(write_csv):
    frame = read_table(write_csv("sold,y\n2024-03-20,3\n,1\n2024-01-20,2\n"))
    assert frame["y"].tolist() == [3, 1, 2] and isinstance(frame.index, pd.RangeIndex)


def test_site_filters_concatenated_files(write_csv):
    paths = [write_csv("site,x,y\nA,1,2\nB,0,0\n"), write_csv("Y,X,Site\n4,3,A\n0,0,B\n")]
    assert read_table(paths, site="A")[["x", "y"]].to_numpy().tolist() == [[1, 2], [3, 4]]
    with pytest.raises(ValueError, match="cannot continue"):
        read_table([paths[0], write_csv("z\n1\n")])


def test_windows_1252_is_not_detected_as_gbk(write_csv):
    frame = read_table(write_csv("town,x\nZürich,1\nMálaga,2\n", "cp1252"))
    assert frame["town"].tolist() == ["Zürich", "Málaga"] and account(frame).encodings == ["cp1252"]


@pytest.mark.parametrize("values", [[-200, -200, -150, 40], [-200, -200, 0, 200], [5, 7, -200, 9]])
def test_a_code_that_may_be_a_value_is_kept(write_csv, values):
    assert read_table(write_csv("\n".join(map(str, ["profit", *values]))))["profit"].tolist() == values


@pytest.mark.parametrize("codes", ["0,void", [0, "void"]])
def test_given_codes_apply_to_numbers_and_text_but_not_to_times(write_csv, codes):
    frame = read_table(
        write_csv("date,hour,x,kind\n2024-05-20,0,0,void\n2024-05-20,1,3,a\n"), missing_values=codes
    )
    assert frame.index.hour.tolist() == [0, 1] and frame[["x", "kind"]].count().tolist() == [1, 1]
    assert frame["hour"].tolist() == [0, 1]


def test_text_with_digits_stays_text_without_a_header(write_csv):
    frame = read_table(write_csv("1.5,estate,9\n2.5,4door,8\n3.5,2door,7\n4.5,4door,6\n"))
    assert frame["column2"].tolist() == ["estate", "4door", "2door", "4door"]


def test_a_row_of_units_renames_nothing(write_csv):
    assert list(read_table(write_csv("mass,age,wait\nkg,year,s\n1,2,3\n4,5,6\n"))) == ["mass", "age", "wait"]


@pytest.mark.parametrize("header", [[], [["shape", "color", "class"]]])
def test_a_table_of_categories_only_is_read(header, write_csv, write_workbook):
    rows = [["flat", "red", "+"], ["bell", "?", "-"], ["flat", "NA", "-"], ["bell", "red", "+"]]
    expected = [["flat", "red", "+"], ["bell", "", "-"], ["flat", "", "-"], ["bell", "red", "+"]]
    for path in (write_csv("\n".join(map(",".join, header + rows))), write_workbook(data=header + rows)):
        frame = read_table(path)
        assert list(frame) == (header[0] if header else ["column1", "column2", "column3"])
        assert frame.fillna("").to_numpy().tolist() == expected


def test_a_row_with_categories_and_no_number_is_data(write_csv):
    frame = read_table(write_csv("grade,load\na,1\nb,2\nc,\nb,4\na,\nSource: a test,\n"))
    assert frame["grade"].tolist() == list("abcba")


def test_names_that_differ_only_in_case_stay_apart(write_csv):
    path = write_csv("Var,var\n1,2\n3,5\n")
    assert read_table([path, path]).to_dict("list") == {"Var": [1, 3, 1, 3], "var": [2, 5, 2, 5]}
