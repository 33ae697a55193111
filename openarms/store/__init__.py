"""SQLite: the state is the authority, and the event log is its history."""
