"""Playing games out, and storing and showing them again."""
