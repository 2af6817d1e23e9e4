from tests.io.conftest import write_csv, write_workbook  # noqa: F401
