"""What a caller may do: roles, masks, approval and rates."""
