"""Trained models on encrypted rows."""
