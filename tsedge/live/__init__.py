"""The service behind `tsedge stream`: from a source's bytes to a stream for each sensor."""
