"""Stand-ins to try OpenArms on: the local forum and the demo's scripted agents."""
