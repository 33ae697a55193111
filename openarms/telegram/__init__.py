"""Telegram: updates in, paced writes out, and the board."""
