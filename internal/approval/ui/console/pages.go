package console

import (
	"embed"
	"html/template"
	"io/fs"
	"net/http"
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
	{"playground", "Playground", (*Console).playgroundRoutes},
}

// Markup is the page's part of the frame.
func (p page) Markup() (template.HTML, error) {
	markup, err := web.ReadFile("web/" + p.Name + ".html")
	return template.HTML(markup), err
}

func (c *Console) routes() http.Handler {
	files, _ := fs.Sub(web, "web") // the name is valid
	frame := template.Must(template.ParseFS(files, "index.html"))
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		if err := frame.Execute(w, pages); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	for _, page := range pages {
		page.routes(c, mux)
	}
	return mux
}
