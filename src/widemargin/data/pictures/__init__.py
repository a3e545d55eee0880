"""PNG and JPEG files to rows that look like a model's training images."""
