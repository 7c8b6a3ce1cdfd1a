"""rrdfs against its peers, measured in one run. Start it with run.sh."""
