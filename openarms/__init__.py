"""Run a team of CLI agents from a Telegram forum."""
