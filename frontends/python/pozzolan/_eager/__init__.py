"""Encrypted values that compute at once."""
