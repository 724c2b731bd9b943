package web

import (
	"embed"
	"net/http"
	"path"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
)

//go:embed assets
var assets embed.FS

// policy allows the page's own files and requests. Trusted Types make the browser refuse text as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes does not ask package mime, whose answers depend on the machine.
var contentTypes = map[string]string{
	".css": "text/css; charset=utf-8",
	".js":  "text/javascript; charset=utf-8",
	".svg": "image/svg+xml",
}

func sendPage(c *door.Call) error {
	c.W.Header().Set("Content-Security-Policy", policy)
	c.W.Header().Set("Referrer-Policy", "no-referrer")
	return send(c, "index.html", "text/html; charset=utf-8")
}

func sendAsset(c *door.Call) error {
	name := c.R.PathValue("file")
	return send(c, name, contentTypes[path.Ext(name)])
}

func send(c *door.Call, name, contentType string) error {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil || contentType == "" {
		return door.Errorf(http.StatusNotFound, "the page has no such file")
	}
	c.W.Header().Set("Content-Type", contentType)
	_, err = c.W.Write(content)
	return err
}
