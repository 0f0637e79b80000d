"""What generated captures hold where real ones hold their author's environment."""

SECRET = "planted-0d5e7c1a"
