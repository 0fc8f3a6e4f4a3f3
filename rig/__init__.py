"""The devices: cameras, rotary table, rig profile, and their simulated twins."""
