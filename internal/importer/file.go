package importer

// file is the part of our config that an import can fill.
type file struct {
	DNS struct {
		Listen      []string  `yaml:"listen,flow,omitempty"`
		TLSListen   []string  `yaml:"tls_listen,flow,omitempty"`
		HTTPSListen []string  `yaml:"https_listen,flow,omitempty"`
		QUICListen  []string  `yaml:"quic_listen,flow,omitempty"`
		Certificate string    `yaml:"certificate,omitempty"`
		Key         string    `yaml:"key,omitempty"`
		Upstreams   []string  `yaml:"upstreams,omitempty"`
		Bootstrap   []string  `yaml:"bootstrap,omitempty"`
		Forward     []forward `yaml:"forward,omitempty"`
		Records     []string  `yaml:"records,omitempty"`
	} `yaml:"dns"`
	Pages struct {
		Listen []string `yaml:"listen,flow,omitempty"`
	} `yaml:"pages,omitempty"`
	Lists    []list    `yaml:"lists"`
	Policies []*policy `yaml:"policies"`
	Networks []network `yaml:"networks,omitempty"`
}

type forward struct {
	Zones     []string `yaml:"zones,flow,omitempty"`
	Networks  []string `yaml:"networks,flow,omitempty"`
	Upstreams []string `yaml:"upstreams,flow"`
}

type list struct {
	Name       string `yaml:"name"`
	Source     string `yaml:"source"`
	Category   string `yaml:"category,omitempty"`
	Refresh    string `yaml:"refresh,omitempty"`
	Subdomains *bool  `yaml:"subdomains,omitempty"`
}

type policy struct {
	Name        string   `yaml:"name"`
	Mode        string   `yaml:"mode,omitempty"`
	Lists       []string `yaml:"lists,flow,omitempty"`
	BlockAnswer string   `yaml:"block_answer,omitempty"`
	Allow       []string `yaml:"allow,omitempty"`
	Block       []string `yaml:"block,omitempty"`
}

type network struct {
	Name    string   `yaml:"name"`
	Clients []string `yaml:"clients,flow"`
	Policy  string   `yaml:"policy,omitempty"`
}
