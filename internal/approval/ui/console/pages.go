package console

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
)

//go:embed web
var web embed.FS

// page is one page of the console. It has three files in web/: NAME.html, whose
// section has the id NAME-page; NAME.css; and NAME.js, which calls definePage.
type page struct {
	Name, Title string
	routes      func(*Console, *http.ServeMux)
}

// pages is in the order of the navigation bar.
var pages = []page{
	{"queue", "Queue", (*Console).queueRoutes},
	{"grants", "Grants", (*Console).grantsRoutes},
	{"history", "History", (*Console).historyRoutes},
	{"fleet", "Fleet", (*Console).fleetRoutes},
	{"playground", "Playground", (*Console).playgroundRoutes},
}

// frame puts the pages into index.html. A template would keep the linker from dropping unused methods.
func frame() []byte {
	read := func(name string) string {
		text, _ := web.ReadFile("web/" + name + ".html") // the browser tests miss one that is not there
		return string(text)
	}
	var assets, links, sections strings.Builder
	for _, page := range pages {
		fmt.Fprintf(&assets, `<link rel="stylesheet" href="%[1]s.css"><script type="module" src="%[1]s.js"></script>`, page.Name)
		fmt.Fprintf(&links, `<a href="#%s">%s</a>`, page.Name, page.Title)
		sections.WriteString(read(page.Name))
	}
	return []byte(strings.NewReplacer("<!--assets-->", assets.String(), "<!--links-->", links.String(), "<!--pages-->", sections.String()).Replace(read("index")))
}

func (c *Console) routes() http.Handler {
	files, _ := fs.Sub(web, "web") // the name is valid
	index := frame()
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(index) // fails only if the page has gone
	})
	for _, page := range pages {
		page.routes(c, mux)
	}
	return mux
}
