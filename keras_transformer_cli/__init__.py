"""The `keras-transformer` command: parses, prints, and loads TensorFlow only once it must."""
