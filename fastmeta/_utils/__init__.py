"""Plain Python utilities that every layer may use."""
