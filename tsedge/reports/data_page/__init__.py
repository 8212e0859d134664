"""The page of `tsedge inspect DATA --report`: a file for each of its sections, which `page.py` puts in order."""
