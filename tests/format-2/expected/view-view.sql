SELECT path FROM metrics
