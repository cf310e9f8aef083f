package truth

func faults() []Entry { return nil }
