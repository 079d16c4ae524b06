"""What we wrote by hand about playing well: lanes, searches, and the states made of them."""
