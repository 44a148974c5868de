"""Each function takes a `Job` and a `Clock`, and works until its process is ended."""
