package guardexec.command

allow if {
	http.send({"method": "GET", "url": "http://127.0.0.1:1/allowed"}).status_code == 200
}
