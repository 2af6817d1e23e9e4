"""The ask/tell loop, its budget and stopping rules, and the functions that run it once or many times."""
