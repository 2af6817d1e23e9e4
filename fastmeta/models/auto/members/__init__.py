"""The members of a stack. Each maps a ``Problem`` to a ``Candidate``."""
