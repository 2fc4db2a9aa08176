package mysqlstore

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/shortkit/shortkit/internal/authorities"
)

// configureTLS follows the ssl-mode and ssl-ca of MySQL's own clients, which
// hosted services put in the URLs that they hand out.
func configureTLS(config *mysql.Config, host, mode, caFile string) error {
	mode = strings.ToUpper(mode)
	var roots *x509.CertPool // nil stands for the system's
	if caFile != "" {
		if mode == "" {
			mode = "VERIFY_IDENTITY"
		}
		if !strings.HasPrefix(mode, "VERIFY_") {
			return errors.New("ssl-ca needs ssl-mode VERIFY_CA or VERIFY_IDENTITY")
		}
		var err error
		if roots, err = authorities.Read(caFile); err != nil {
			return fmt.Errorf("ssl-ca: %w", err)
		}
	}

	switch mode {
	case "DISABLED":
	case "", "PREFERRED":
		config.TLS = &tls.Config{ServerName: host, InsecureSkipVerify: true}
		config.AllowFallbackToPlaintext = true
	case "REQUIRED":
		config.TLS = &tls.Config{ServerName: host, InsecureSkipVerify: true}
	case "VERIFY_CA":
		// Anyone can get a certificate for some name from a public authority.
		if roots == nil {
			return errors.New("ssl-mode VERIFY_CA needs ssl-ca")
		}
		config.TLS = &tls.Config{ServerName: host, InsecureSkipVerify: true, VerifyConnection: signedBy(roots)}
	case "VERIFY_IDENTITY":
		config.TLS = &tls.Config{ServerName: host, RootCAs: roots}
	default:
		return errors.New("ssl-mode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
	}
	return nil
}

// signedBy checks who signed the server's certificate, but not the name in it.
func signedBy(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, intermediate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(intermediate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}
