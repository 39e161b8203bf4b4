package train

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"phishguard/classifier/modelfile"
)

// Templates of honest names and paths. In braces, w is a word and f a fragment
// of one; l8, n8, a8 and x8 are eight letters, digits, of either, and hexadecimal
// digits; and any other name is one of the choices below.
var (
	projectNames = strings.Fields(`{w}-{w} {w}{w} {w}-{w}-{w} {w}{n2} my-{w} {w}-{project} {w}{project} {w}-{w}-{project} {w}{w}-{a3} {w}-20{n2}`)

	plainNames = strings.Fields(`{w} {w}{w} {w}-{w} {w}{w}{w} {w}{n2} {w}{project} {w}{w}-{project} {f}{f} {f}{f} {f}{f}{f} {f}{f}{f}
		{f}{f}{f}{f} {f}{f}{w} {w}{f}{f} {f}{f}-{f}{f} {f}{f}{n3} {l3} {l4}{w} {l5} {l7} {l2}{n4} {n5} {a4} {a6} {a10}`)

	commonSuffixes = strings.Fields(`com com com com com com org net de fr co.uk ru cn io com.br xyz top cc {l2} {l2} {l2}
		github.io blogspot.com pages.dev vercel.app netlify.app weebly.com`)

	serviceLabels = strings.Fields(`{service} {service} {service} {service} {service}{n1} {service}.{stage} {service}-{stage} {w}.{service} {service}.{w}
		{w}{service} {service}{w}`)

	cloudNames = strings.Fields(`d{a13}.cloudfront.net pub-{x32}.r2.dev {a10}.execute-api.{region}.amazonaws.com
		{a32}.lambda-url.{region}.on.aws {w}-{n10}.{region}.elb.amazonaws.com {w}-{w}-{x8}.s3.{region}.amazonaws.com
		{w}-{x12}.s3.amazonaws.com {w}-{a16}.z01.azurefd.net {w}-{a16}.a02.azurefd.net {w}{a8}.blob.core.windows.net
		{w}-{x6}.azureedge.net {w}-{w}-{a6}.azurewebsites.net {w}-{x8}.trafficmanager.net {x32}.cloudapp.net
		{w}-{a10}-uc.a.run.app {w}-{n12}.us-central1.run.app {w}-{x5}-default-rtdb.firebaseio.com vz-{x8}-{x3}.b-cdn.net
		{w}-{w}-{x12}.herokuapp.com {a20}.supabase.co {w}-{a5}.ondigitalocean.app {x8}.global.ssl.fastly.net
		{w}-{x4}.kxcdn.com {x8}-{x4}-{x4}-{x4}-{x12}.filesusr.com
		{x8}-{x4}-{x4}-{x4}-{x12}.usrfiles.com {a4}.short.gy {a5}.app.link pub-{x32}.r2.dev {w}.fra1.cdn.digitaloceanspaces.com`)

	everydayPaths = strings.Fields(`/index.html /index.php /home /{w} /{w}.html /{w}/{w} /favicon.ico /robots.txt /{language}
		/assets/{w}-{a8}.js /static/css/main.{x8}.css /_next/static/chunks/{x16}.js /images/{w}.png /{x32}.jpg /{w}/{w}.jpg /{w}.pdf
		/api/v{n1}/{w} /api/{w}/{n5} /?utm_source={w}&utm_medium=email /?fbclid={a32} /?gclid={a32} /search?q={w}
		/wp-content/uploads/20{n2}/0{n1}/{w}.jpg /wp-includes/js/{w}.min.js?ver={n1}.{n1} /wp-content/themes/{w}/style.css
		/wp-content/plugins/{w}/js/{w}.js /wp-json/wp/v2/{w} /manifest.json /contact /about /products/{w}-{w} /download`)

	signInPaths = strings.Fields(`/{action} /{action} /{action}{page} /{area}/{action} /{area}/{action} /{area}/{action}{page}
		/{language}/{area}/{action} /{language}/{action} /{area} /{area}/{area}/{action} /{product} /{product}
		/{w}/{action}{page} /{w}/{area}/{action} /{l3}/{w}/{action}{page} /{w}/{w}/{area}/{action}/{w} /{w}{action}{page}
		/{l3}/{w}/{w}-{w}/{area}/{action} /{area}{action}{page} /{area}/{action}/{return}/{a32} /{l2}/index.php?{l1}={area}{action}
		/{area}/{w}/{action}{page} /{w}/{area}_{action}{page}`)

	signInQueries = strings.Fields(`{return}=/{w} {return}=/{area} {return}=https://{w}.com/{w} {secret}={x16} {secret}={x32}
		{secret}={a24} lang={language} action={action} {secret}={a20}&{return}=/ email={w}@{w}.com
		client_id={x16}&response_type=code&redirect_uri=https://{w}.com/callback SAMLRequest={a32}`)

	choices = map[string][]string{
		"project": strings.Fields(`app site web demo docs blog shop studio portfolio dev test staging api ui team lab online official`),
		"service": strings.Fields(`login signin auth sso id idp adfs sts account accounts my portal secure vpn remote gateway citrix
			mail webmail owa email smtp imap autodiscover autoconfig cpanel admin dashboard app apps api pay payments billing checkout
			invoice shop store support help helpdesk service servicedesk intranet extranet hr payroll members client customer partner
			online banking files cloud drive docs update download verify register booking tracking status`),
		"stage":    strings.Fields(`dev test staging uat prod eu us corp internal new`),
		"region":   strings.Fields(`us-east-1 us-east-2 us-west-2 eu-west-1 eu-central-1 ap-northeast-1 ap-southeast-2 sa-east-1`),
		"language": strings.Fields(`en de fr es it nl pt ja pl en-us en-gb pt-br`),
		"page":     strings.Fields(`.php .html .aspx .jsp .do .htm .asp .action .cfm .xhtml`),
		"area": strings.Fields(`account accounts my-account myaccount user users customer member members auth oauth oauth2 sso saml
			admin portal client profile settings security billing shop cart checkout secure app id identity session password mail
			home partner online banking onlinebanking ebanking personal business service web public`),
		"action": strings.Fields(`login login login log-in logon signin sign-in sign_in signup sign-up register logout authorize callback
			verify verify-email verification confirm confirm-email activate reset reset-password password-reset forgot forgot-password
			lost-password change-password recover new edit update 2fa mfa otp payment pay invoice orders subscribe unsubscribe
			connexion anmelden iniciar-sesion entrar inloggen accedi logowanie`),
		"product": strings.Fields(`wp-login.php wp-admin wp-admin/index.php wp-admin/admin-ajax.php administrator/index.php owa
			owa/auth/logon.aspx adfs/ls webmail roundcube cpanel remote/login vpn/index.html dana-na/auth/url_default/welcome.cgi
			global-protect/login.esp RDWeb/Pages/en-US/login.aspx cas/login login/index.php idp/profile/SAML2/Redirect/SSO
			realms/{w}/protocol/openid-connect/auth Identity/Account/Login customer/account/login web/login clientarea.php
			index.php/login ucp.php cgi-bin/luci autodiscover/autodiscover.xml .well-known/openid-configuration`),
		"return": strings.Fields(`next redirect redirect_to redirect_uri return return_to returnUrl referer continue url service destination`),
		"secret": strings.Fields(`token code key state session sid id ticket hash`),
	}
)

// sharedHostWords are the path segments that shared hosts put there themselves.
const sharedHostWords = " forms viewform formResponse document presentation spreadsheets drawings file edit view pub preview" +
	" macros exec site home ipfs index.html Pages ResponsePage.aspx attachments scl shard client page form redir download "

// writer fills in templates.
type writer struct {
	random *rand.Rand
	words  []string
}

func newWriter(file *modelfile.File, random *rand.Rand) writer {
	return writer{random, strings.Fields(string(file.Vocabulary))}
}

func (w *writer) chance(probability float64) bool { return w.random.Float64() < probability }

func (w *writer) pick(options []string) string {
	if len(options) == 0 {
		return ""
	}
	return options[w.random.IntN(len(options))]
}

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyz"
)

var alphabets = map[byte]string{'l': letters, 'n': digits, 'x': digits + "abcdef", 'a': digits + letters}

func (w *writer) fill(template string) string {
	var text strings.Builder
	for {
		before, rest, found := strings.Cut(template, "{")
		text.WriteString(before)
		if !found {
			return text.String()
		}
		var name string
		name, template, _ = strings.Cut(rest, "}")
		switch {
		case name == "w":
			text.WriteString(w.pick(w.words))
		case name == "f":
			text.WriteString(w.fragment(w.pick(w.words)))
		case choices[name] != nil:
			text.WriteString(w.fill(w.pick(choices[name])))
		default:
			count, _ := strconv.Atoi(name[1:])
			for range count {
				text.WriteByte(w.byteOf(alphabets[name[0]]))
			}
		}
	}
}

// fragment returns two to five letters of a word. Fragments join into names
// that can be pronounced but were never seen, as real ones are.
func (w *writer) fragment(word string) string {
	length := min(2+w.random.IntN(4), len(word))
	return word[w.random.IntN(len(word)-length+1):][:length]
}

func (w *writer) byteOf(alphabet string) byte { return alphabet[w.random.IntN(len(alphabet))] }

func (w *writer) signInTarget() string {
	target := w.fill(w.pick(signInPaths))
	if w.chance(0.35) {
		target += "?" + w.fill(w.pick(signInQueries))
	}
	return target
}

// scramble returns another identifier of the same form.
func (w *writer) scramble(identifier string) string {
	text := []byte(strings.ToLower(identifier))
	for i, b := range text {
		for _, alphabet := range []string{digits, letters} {
			if strings.IndexByte(alphabet, b) >= 0 {
				text[i] = w.byteOf(alphabet)
			}
		}
	}
	return string(text)
}
