"""Running a sweep and keeping what it captured."""
