"""Where to look in the frames, and how what was seen becomes organs on the ground."""
