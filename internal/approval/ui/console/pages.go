package console

import (
	"embed"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
)

//go:embed web
var web embed.FS

// page is one page of the console. It has three files in web/: NAME.html, whose
// section has the id NAME-page; NAME.css; and NAME.js, which is loaded on the first visit and calls definePage.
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

func read(name string) string {
	text, _ := web.ReadFile("web/" + name) // the browser tests miss one that is not there
	return string(text)
}

// styles joins the style sheets, since the first load waits for each.
func styles(w http.ResponseWriter, _ *http.Request) {
	sheet := read("base.css")
	for _, page := range pages {
		sheet += read(page.Name + ".css")
	}
	w.Header().Set("Content-Type", "text/css; charset=utf-8")
	_, _ = io.WriteString(w, sheet) // fails only if the page has gone
}

// frame puts the pages into index.html. A template would keep the linker from dropping unused methods.
func frame() []byte {
	var links, sections strings.Builder
	for _, page := range pages {
		fmt.Fprintf(&links, `<a href="#%s">%s</a>`, page.Name, page.Title)
		sections.WriteString(read(page.Name + ".html"))
	}
	return []byte(strings.NewReplacer("<!--links-->", links.String(), "<!--pages-->", sections.String()).Replace(read("index.html")))
}

func (c *Console) routes() http.Handler {
	files, _ := fs.Sub(web, "web") // the name is valid
	index := frame()
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.HandleFunc("GET /all.css", styles)
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(index) // fails only if the page has gone
	})
	for _, page := range pages {
		page.routes(c, mux)
	}
	return mux
}
