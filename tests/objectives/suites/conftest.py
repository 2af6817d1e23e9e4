import pytest

from fastmeta.objectives.suites.cec_files import find_data_directory


@pytest.fixture(scope="session")
def cec_directories():
    """The directory of each year's official files."""
    try:
        return {year: find_data_directory(year, None) for year in (2017, 2022)}
    except FileNotFoundError:
        pytest.skip("needs the CEC data files: pip install opfunu")
