"""Brands that phishing imitates, with their own main domains. A domain's name is the brand unless one is given."""

_TABLE = """
paypal.com paypal.me | apple.com | icloud.com | appleid=apple.com | itunes.com | amazon.com amazon.co.uk amazon.de
amazon.co.jp amazon.fr amazon.it amazon.es amazon.ca amazon.in | microsoft.com microsoftonline.com | office365.com
office.com | outlook.com | hotmail.com | onedrive.com | sharepoint.com | google.com | gmail.com | youtube.com
| facebook.com | instagram.com | whatsapp.com | telegram.org | twitter.com | tiktok.com | linkedin.com | snapchat.com
| discord.com discordapp.com | yahoo.com yahoo.co.jp | netflix.com | spotify.com | disneyplus.com | adobe.com
| docusign.com docusign.net | dropbox.com | wetransfer.com | github.com | okta.com | godaddy.com | cpanel.net
| ionos.com ionos.de | roblox.com | steamcommunity.com | steampowered.com | epicgames.com | playstation.com
| nintendo.com | pubgmobile.com | garena.com | ebay.com | aliexpress.com | alibaba.com | walmart.com | costco.com
| shopee.com | lazada.com | allegro.pl | mercadolibre.com | mercadolivre.com.br | vinted.com | leboncoin.fr
| kleinanzeigen.de | airbnb.com | rakuten.co.jp rakuten.com rakuten-card.co.jp | mercari.com | yodobashi.com
| biccamera.com | usps.com | fedex.com | dhl.com dhl.de | royalmail.com | evri.com | canadapost.ca | auspost.com.au
| laposte.fr | chronopost.fr | colissimo.fr | mondialrelay.fr | correos.es | correios.com.br | postnl.nl | postnord.se
| swisspost.ch | inpost.pl | japanpost.jp | kuronekoyamato.co.jp | sagawa=sagawa-exp.co.jp | chase.com
| wellsfargo.com | bankofamerica.com | citibank.com | capitalone.com | usaa.com | navyfederal.org | usbank.com
| truist.com | citizensbank.com | huntington.com | schwab.com | fidelity.com | americanexpress.com | mastercard.com
| venmo.com | zelle=zellepay.com | cashapp=cash.app | revolut.com | intuit.com | hsbc.com hsbc.co.uk | barclays.co.uk
| lloyds=lloydsbank.com | natwest.com | santander.com santander.co.uk | bbva.com bbva.es | caixabank.es
| sparkasse.de | volksbank.de | commerzbank.de | postbank.de | deutschebank=deutsche-bank.de | raiffeisen.ch
| rabobank.nl | abnamro.nl | nordea.com | bnpparibas.com | societegenerale.fr | creditagricole=credit-agricole.fr
| labanquepostale.fr | intesasanpaolo.com | unicredit.it | posteitaliane.it | bradesco.com.br | itau.com.br
| nubank.com.br | bancolombia.com | scotiabank.com | desjardins.com | interac.ca | commbank.com.au | westpac.com.au
| maybank.com | icicibank.com | hdfcbank.com | sberbank.ru | smbc.co.jp smbc-card.com | vpass.ne.jp | mufg.jp
| mizuho=mizuhobank.co.jp | resona=resonabank.co.jp | saison=saisoncard.co.jp | eposcard.co.jp | aeon.co.jp
| orico.co.jp | jaccs.co.jp | myjcb=jcb.co.jp | paypay.ne.jp | monex.co.jp | nomura.co.jp | sbisec.co.jp
| daiwa.jp | ekinet=eki-net.com | meisai=etc-meisai.jp | tepco.co.jp | docomo.ne.jp | softbank.jp | biglobe.ne.jp
| verizon.com | xfinity.com | comcast.net | vodafone.com | telekom.de | swisscom.ch | telstra.com.au | naver.com
| ameli.fr | impots=impots.gouv.fr | hmrc=hmrc.gov.uk | mygov=my.gov.au | ezpass=e-zpassny.com | coinbase.com
| binance.com | kraken.com | kucoin.com | bybit.com | robinhood.com | uphold.com | metamask.io | trustwallet.com
| ledger.com | trezor.io | exodus.com | imtoken=token.im | tokenpocket.pro | walletconnect.com | opensea.io
| uniswap.org | pancakeswap.finance | polkadot.com polkadot.network | ethereum.org | solana.com | bet365.com
"""

BRANDS: dict[str, tuple[str, ...]] = {
    entry.split()[0].partition("=")[0].partition(".")[0]: tuple(domain.rpartition("=")[2] for domain in entry.split())
    for entry in _TABLE.split("|")
}
