"""What the comparison and the soak share: watched processes, bare clients, an API and a database."""
