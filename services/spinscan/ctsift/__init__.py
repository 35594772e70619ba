"""CT-SIFT: finding reference items in CT volumes, after Flitton, Breckon and Megherbi."""
