"""From a file to typed columns to the analysed patients, with every exclusion counted."""
