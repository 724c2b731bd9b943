package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/delta/delta/deltalog/ingest/kafka"
)

var saslMechanisms = []string{"plain", "scram-sha-256", "scram-sha-512"}

// kafkaConnection says how to reach the brokers and the schema registry.
type kafkaConnection struct {
	tls, allowHTTP              bool
	authority, certificate, key string
	sasl, registry              string
	sessionTimeout              time.Duration
}

func (c *kafkaConnection) register(flags *pflag.FlagSet) {
	flags.BoolVar(&c.tls, "tls", false, "reach the brokers over TLS")
	flags.StringVar(&c.authority, "tls-ca", "", "use TLS, and trust the authorities in the PEM `FILE`")
	flags.StringVar(&c.certificate, "tls-cert", "", "use TLS, and show the certificate in the PEM `FILE`")
	flags.StringVar(&c.key, "tls-key", "", "read that certificate's key from the PEM `FILE`")
	flags.StringVar(&c.sasl, "sasl", "", "log in to the brokers by `MECHANISM`: plain, scram-sha-256 or scram-sha-512")
	flags.StringVar(&c.registry, "schema-registry", "", "read Avro messages by the schemas at `URL`")
	flags.BoolVar(&c.allowHTTP, "allow-http", false, "let the schema registry's password go unencrypted to another machine")
	durationVar(flags, &c.sessionTimeout, "session-timeout", 45*time.Second, "let the group wait `DURATION` for a silent consumer")
}

func (c *kafkaConnection) addTo(options *kafka.Options) error {
	secure, err := c.tlsConfig()
	if err != nil {
		return err
	}
	options.Client = []kgo.Opt{kgo.SessionTimeout(c.sessionTimeout), kgo.HeartbeatInterval(min(3*time.Second, c.sessionTimeout/4))}
	if secure != nil {
		options.Client = append(options.Client, kgo.DialTLSConfig(secure))
	}
	if c.sasl != "" {
		login, err := c.login(secure != nil)
		if err != nil {
			return err
		}
		options.Client = append(options.Client, login)
	}
	if c.registry != "" {
		options.Registry, err = c.schemaRegistry(secure)
	}
	return err
}

// tlsConfig returns nil without TLS.
func (c *kafkaConnection) tlsConfig() (*tls.Config, error) {
	if (c.certificate == "") != (c.key == "") {
		return nil, usagef("--tls-cert and --tls-key go together")
	} else if !c.tls && c.authority == "" && c.certificate == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.authority != "" {
		text, err := os.ReadFile(c.authority)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("--tls-ca: %s holds no certificate in PEM", c.authority)
		}
	}
	if c.certificate != "" {
		pair, err := tls.LoadX509KeyPair(c.certificate, c.key)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (c *kafkaConnection) login(isSecure bool) (kgo.Opt, error) {
	user, password, err := credentialsFromEnvironment("KAFKA")
	switch mechanism := strings.ToLower(c.sasl); {
	case !slices.Contains(saslMechanisms, mechanism):
		return nil, usagef("--sasl takes plain, scram-sha-256 or scram-sha-512")
	case err != nil:
		return nil, err
	case user == "" || password == "":
		return nil, usagef("--sasl needs KAFKA_USERNAME, and KAFKA_PASSWORD or KAFKA_PASSWORD_FILE")
	case mechanism == "plain" && !isSecure:
		return nil, usagef("--sasl plain sends the password as it is, so it needs --tls")
	case mechanism == "plain":
		return kgo.SASL(plain.Auth{User: user, Pass: password}.AsMechanism()), nil
	case mechanism == "scram-sha-256":
		return kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha256Mechanism()), nil
	}
	return kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha512Mechanism()), nil
}

func (c *kafkaConnection) schemaRegistry(secure *tls.Config) (*kafka.Registry, error) {
	user, password, err := credentialsFromEnvironment("SCHEMA_REGISTRY")
	registry := &kafka.Registry{URL: c.registry, User: user, Password: password, AllowHTTP: c.allowHTTP}
	if secure != nil {
		registry.Client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure.Clone()}}
	}
	return registry, err
}

func credentialsFromEnvironment(prefix string) (user, password string, _ error) {
	user, userErr := valueOrFile(prefix + "_USERNAME")
	password, passwordErr := valueOrFile(prefix + "_PASSWORD")
	return user, password, errors.Join(userErr, passwordErr)
}

func valueOrFile(variable string) (string, error) {
	value, path := os.Getenv(variable), os.Getenv(variable+"_FILE")
	if path == "" {
		return value, nil
	} else if value != "" {
		return "", usagef("set %s or %[1]s_FILE, not both", variable)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		// The path is left out, in case it is the secret itself.
		return "", fmt.Errorf("%s_FILE: %w", variable, errors.Unwrap(err))
	}
	return strings.TrimRight(string(text), "\r\n"), nil
}
