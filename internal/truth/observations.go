package truth

func observations() []Entry { return nil }
