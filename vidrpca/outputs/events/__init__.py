"""What happened: events as tables, lines, clips and a digest, and objects as tracks."""
