"""What the app shows. Only these modules and the server know NiceGUI."""
