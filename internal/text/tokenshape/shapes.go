package tokenshape

// alphabet is what may follow a token's prefix, besides capitals and digits.
type alphabet struct {
	lower bool
	marks string
}

var (
	capitals = alphabet{}
	base62   = alphabet{lower: true}
	base64   = alphabet{lower: true, marks: "-_"}
	dotted   = alphabet{lower: true, marks: "-_."}
)

// shape is a kind of token that its issuer made recognisable.
type shape struct {
	issuer string
	// prefixes start the token, which has at least size bytes with them.
	prefixes []string
	size     int
	body     alphabet
	// dots is how many the token must hold.
	dots int
}

// shortest is the least size of any shape.
const shortest = 20

var shapes = []shape{
	{"GitHub", []string{"ghp_", "gho_", "ghu_", "ghr_"}, 24, base62, 0},
	{"GitHub", []string{"ghs_"}, 24, dotted, 0},
	{"GitHub", []string{"github_pat_"}, 30, base64, 0},
	{"GitLab", []string{"glpat-", "gldt-", "glrt-", "glptt-"}, 24, dotted, 0},
	{"Slack", []string{"xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"}, 20, base64, 0},
	{"Stripe", []string{"sk_live_", "sk_test_", "rk_live_", "rk_test_"}, 20, base62, 0},
	{"Stripe", []string{"whsec_"}, 24, base62, 0},
	{"Anthropic", []string{"sk-ant-"}, 24, base64, 0},
	{"OpenAI", []string{"sk-proj-"}, 24, base64, 0},
	{"OpenAI", []string{"sk-svcacct-", "sk-admin-"}, 30, base64, 0},
	{"OpenRouter", []string{"sk-or-v1-"}, 30, base62, 0},
	{"OpenAI", []string{"sk-"}, 23, base62, 0},
	{"Groq", []string{"gsk_"}, 40, base62, 0},
	{"Hugging Face", []string{"hf_"}, 34, base62, 0},
	{"AWS", []string{"AKIA", "ASIA"}, 20, capitals, 0},
	{"Google", []string{"AIza"}, 35, base64, 0},
	{"Google", []string{"ya29."}, 30, dotted, 0},
	{"Google", []string{"GOCSPX-"}, 28, base64, 0},
	{"DigitalOcean", []string{"dop_v1_"}, 40, base62, 0},
	{"npm", []string{"npm_"}, 36, base62, 0},
	{"PyPI", []string{"pypi-Ag"}, 40, base64, 0},
	{"RubyGems", []string{"rubygems_"}, 40, base62, 0},
	{"Docker", []string{"dckr_pat_"}, 24, base64, 0},
	{"Vault", []string{"hvs."}, 24, base64, 0},
	{"age", []string{"AGE-SECRET-KEY-1"}, 40, capitals, 0},
	{"Tailscale", []string{"tskey-"}, 24, base64, 0},
	{"SendGrid", []string{"SG."}, 60, dotted, 2},
	{"Shopify", []string{"shpat_"}, 32, base62, 0},
	{"Grafana", []string{"glsa_"}, 32, base64, 0},
	{"JWT", []string{"eyJ"}, 20, dotted, 2},
}
