answer = "not the standard one"
