"""What OpenArms does in a project's folder."""
