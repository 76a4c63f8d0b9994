answer = "inner"
