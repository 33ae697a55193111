"""How programs reach the daemon: one table of methods, served on its Unix socket."""
