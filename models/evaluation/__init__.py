"""The pairs and door protocols, on a folder of labelled frames."""
