"""One member of the team, as a process that sends and reads until it is killed."""
