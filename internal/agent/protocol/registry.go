package protocol

// RegistryPort is that of a registry side container.
const RegistryPort = 5000

// A registry side container has its login, if any, in these variables.
const (
	RegistryUserEnv     = "LOGIN_USER"
	RegistryPasswordEnv = "LOGIN_PASSWORD"
)
