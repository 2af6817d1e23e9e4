"""The initializers and operators that a ``Variant`` adds to a method: built in, or a user's functions."""
