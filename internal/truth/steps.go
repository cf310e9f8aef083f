package truth

func steps() []Entry { return nil }
