"""Any table from any file: formats, headers, numbers, dates and missing values."""
